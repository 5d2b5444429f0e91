"""A pretrained Whisper recognises typed words, by a beam search that is held to the grammar."""
