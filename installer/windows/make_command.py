"""Make the `duoholo` command in a folder, for the Python that runs this. Setup calls it.

pip's own launcher would let in PYTHONPATH and the user's packages, where any `app.py` hides DuoHolo's.
"""

import sys

from distlib.scripts import ScriptMaker

if __name__ == "__main__":
    maker = ScriptMaker(None, sys.argv[1])
    maker.clobber, maker.variants = True, {""}
    maker.make("duoholo = app.cli:main", {"interpreter_args": ["-I"]})
