"""A grammar says what may be said. JSGF text becomes an automaton over words, and words fill slots."""
