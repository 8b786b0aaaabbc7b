"""`python -m vaxx` is the `vaxx` command."""

from vaxx.cli.main import program

if __name__ == "__main__":
    raise SystemExit(program())
