"""The magics: thin layers over the Python interface."""
