import sys

from neo_agent.cli import main

sys.exit(main())
