"""`neo demo`: a shop at two builds, mirrored through real proxies."""
