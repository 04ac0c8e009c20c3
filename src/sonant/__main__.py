"""`python -m sonant`."""

from sonant.cli import main

if __name__ == "__main__":
    main()
