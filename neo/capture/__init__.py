"""The capture core: which requests are mirrored, and how exchanges and copies become records.

It uses neither mitmproxy nor sockets. The HTTP client, the record sink and the counters are passed in.

    decision -> exchange (the request and N's reply) -> records -> sink
                   \\-> sender -> copies (the request and N+1's reply) -> records -> sink
"""
