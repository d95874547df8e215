from selectolax.lexbor import LexborHTMLParser

from neo.reports.chart import Series, line_chart


def test_a_line_breaks_at_a_gap():
    chart = LexborHTMLParser(line_chart("Latency", list("abcd"), [Series("p95", [0, 10, None, 5])]))
    assert chart.css_first(".plot path").attrs["d"] == "M12.50 100.00L37.50 0.00h0M87.50 50.00h0"
