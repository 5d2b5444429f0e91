"""A picker confirms each shelf by its check digits, and then says how many items they took.

python examples/voice_picking.py [RECORDING]
"""

from hearing import utterances

import dinsift

PICKS = [("aisle 4, shelf 2", "seven three one", 5), ("aisle 9, shelf 1", "one nine three", 6)]
GRAMMAR = """#JSGF V1.0;
grammar picking;
public <check> = (<0..9> <0..9> <0..9>) {digits};
public <count> = <0..9> {items};
"""

heard = utterances(dinsift.load(grammar=dinsift.Grammar.from_text(GRAMMAR)))
for place, digits, wanted in PICKS:
    print(f"Go to {place}")
    for utterance in heard:
        if utterance.intent == "check" and utterance.values["digits"] == digits:
            break
        print("Those are not this shelf's digits")
    else:
        break
    print(f"Take {wanted}")
    if count := next((each for each in heard if each.intent == "count"), None):
        print("Done" if count.values["items"] == wanted else f"Noted: {count.values['items']} of {wanted}")
