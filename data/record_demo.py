"""Copy a finished run, unchanged, into data/demos: python data/record_demo.py RUN_ID NAME"""

import sys

from reflexion_core import Workbench
from reflexion_core.formats.bundled import write_recording

run_id, name = sys.argv[1:]
run = Workbench().load(run_id)
if run.stop_reason is None or any(step.author == "user" for step in run.steps):
    sys.exit("A recording must be a finished run with no edit in it.")
print(write_recording(run, name))
