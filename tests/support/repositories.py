"""Writing a user's repository."""

from pathlib import Path

OPTION = "import argparse\nparser = argparse.ArgumentParser()\nparser.add_argument('--gain', {})\n"


def write(files, top="."):
    for name, text in files.items():
        Path(top, name).parent.mkdir(parents=True, exist_ok=True)
        Path(top, name).write_text(text)
