"""The script that loads Neo into a stock mitmdump:

mitmdump -q -s addons/mitmdump.py --mode reverse:http://127.0.0.1:8000 --listen-port 8080
"""

from neo.addons.mitmdump_setup import MitmdumpSetup

addons = [MitmdumpSetup()]
