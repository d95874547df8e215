"""The stock service, which both builds of the demo shop call."""

from neo.demo.server import Request, Response, json_response


def handle(request: Request) -> Response:
    numbers = [int(number) for number in request.query["items"].split(",")]
    return json_response({"levels": [{"item": number, "in_stock": number * 5 % 17 + 1} for number in numbers]})
