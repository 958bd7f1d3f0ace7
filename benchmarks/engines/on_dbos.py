"""One workflow of DBOS steps, on its default SQLite settings.

python on_dbos.py DATABASE STEPS
"""

import sys

from actions import act
from dbos import DBOS

database, steps = sys.argv[1], int(sys.argv[2])
DBOS(config={"name": "rounds", "system_database_url": f"sqlite:///{database}"})
step = DBOS.step()(act)


@DBOS.workflow()
def rounds() -> None:
    for index in range(steps):
        step(index, steps - 1)


DBOS.launch()
rounds()
DBOS.destroy()
