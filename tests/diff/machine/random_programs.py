# A few of the programs that `cargo xtask random` compares by the thousand.
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "tools"))
import random_program

random_program.main(["--run", "0", "4"])
