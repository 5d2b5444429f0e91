"""Decoders turn audio into hypotheses. What comes before and after any decoder exists once, here."""
