import sys

from reflexion_core.cli import main

sys.exit(main())
