"""Typed commands become intents with typed values. Nothing is recorded or trained.

python examples/smart_home.py [RECORDING [MODEL]]
"""

import sys

from hearing import utterances

import dinsift

GRAMMAR = """#JSGF V1.0;
grammar home;
public <light> = turn (on {state=on} | off {state=off}) the (kitchen | bedroom | garage) {room} light;
public <timer> = set a timer for <1..120> {minutes} (minute | minutes);
"""

recognizer = dinsift.load(*sys.argv[2:], grammar=dinsift.Grammar.from_text(GRAMMAR))
for utterance in utterances(recognizer):
    match utterance.intent, utterance.values:
        case "light", {"room": room, "state": state}:
            print(f"The {room} light is {state}")
        case "timer", {"minutes": int(minutes)}:
            print(f"The timer rings in {60 * minutes} seconds")
