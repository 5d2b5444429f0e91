"""Runs transformers' Whisper on the arrays of one file, and writes its outputs to another.

transformers needs an older tokenizers than dinsift, so this is a program of its own, with its own import path.
"""

import sys

import numpy as np
import torch
import transformers

model_directory, input_file, output_file = sys.argv[1:]
inputs = np.load(input_file)
mel = transformers.WhisperFeatureExtractor()(inputs["samples"], sampling_rate=16_000).input_features[0]
tokenizer = transformers.WhisperTokenizer.from_pretrained(model_directory, language="en", task="transcribe")
tokens = tokenizer(str(inputs["text"])).input_ids[:-1]
model = transformers.WhisperForConditionalGeneration.from_pretrained(model_directory)
with torch.no_grad():
    logits = model(torch.from_numpy(mel)[None], decoder_input_ids=torch.tensor([tokens])).logits[0]
np.savez(output_file, mel=mel, tokens=tokens, probabilities=logits.softmax(1).numpy())
