"""`python -m jaxmc` is the `jaxmc` command."""

from jaxmc.cli import main

if __name__ == "__main__":
    main()
