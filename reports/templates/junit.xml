<?xml version="1.0" encoding="UTF-8"?>
{% macro counts(tests) -%}
tests="{{ tests | length }}" failures="{{ tests | selectattr('result', 'eq', 'failure') | list | length }}" errors="{{ tests | selectattr('result', 'eq', 'error') | list | length }}"
{%- endmacro %}
<testsuites name="neo" {{ counts(tests) }}>
{% for name, suite in suites.items() %}
  <testsuite name="{{ name | shorten(200) }}" {{ counts(suite) }} skipped="{{ suite | selectattr('result', 'eq', 'skipped') | list | length }}" time="0" timestamp="{{ started }}">
  {% for test in suite %}
    {% if test.result %}
    <testcase classname="{{ name | shorten(200) }}" name="{{ test.name | shorten(1000) }}" time="0">
      <{{ test.result }} message="{{ test.message }}">{{ test.text }}</{{ test.result }}>
    </testcase>
    {% else %}
    <testcase classname="{{ name | shorten(200) }}" name="{{ test.name | shorten(1000) }}" time="0"/>
    {% endif %}
  {% endfor %}
    <system-out>{{ left_out }}</system-out>
  </testsuite>
{% endfor %}
</testsuites>
