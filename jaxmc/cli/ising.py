"""`jaxmc ising`: a scan over temperatures and sizes."""


def ising() -> None:
    """Scan the Ising model over temperatures and sizes."""
