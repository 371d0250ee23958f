"""How tokens are chosen. Sampling, beam search and scoring are three peers over one `SequenceState`."""
