import json


def an_entry(url, second=0, method="GET", text="ok", headers=(), **request):
    return {
        "startedDateTime": f"2026-01-05T10:17:{second:02}.000Z",
        "request": {
            "method": method,
            "url": url,
            "headers": [{"name": name, "value": value} for name, value in headers],
            **request,
        },
        "response": {"status": 200, "headers": [], "content": {"mimeType": "text/plain", "text": text}},
    }


def write_har(path, *entries):
    path.write_text(json.dumps({"log": {"version": "1.2", "entries": entries}}))
    return path
