"""Our derivations and the papers, specialised to earlier results and to each other."""
