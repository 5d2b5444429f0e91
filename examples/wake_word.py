"""Only what follows the wake word counts.

python examples/wake_word.py [RECORDING [MODEL]]
"""

import sys

from hearing import utterances

import dinsift

recognizer = dinsift.load(*sys.argv[2:], words=["start the pump", "stop the pump"])
for utterance in utterances(recognizer, wake="computer"):
    print(f"Obeying: {utterance.text}")
