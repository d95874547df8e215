"""The service behind the demo shop. Both builds call the same one."""

from neo.demo.server import Reply, Visit, json_reply


def answer(visit: Visit) -> Reply:
    numbers = [int(number) for number in visit.query["items"].split(",")]
    return json_reply({"levels": [{"item": number, "in_stock": number * 5 % 17 + 1} for number in numbers]})
