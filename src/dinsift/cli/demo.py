from pathlib import Path
from typing import Annotated

from typer import Option

import dinsift
from dinsift.cli.console import print_table
from dinsift.cli.options import ForceOption
from dinsift.outputs import claim_all, holding, make_folder

SPOKEN = "four one five nine two six eight"
_SNRS_DB = (10, 5, 0, -5, -10)


def demo(
    out_dir: Annotated[
        Path | None, Option(metavar="DIR", help="Save the mixtures here, to listen to.")
    ] = None,
    force: ForceOption = False,
) -> None:
    """Hear a string of digits through more and more noise."""
    from dinsift.audio.files import encode_audio, read_audio
    from dinsift.audio.mixing import Mixture, Noise
    from dinsift.augment import synthetic_noise
    from dinsift.models.file import BUNDLED_MODEL
    from dinsift.seeds import generator
    from dinsift.units import MIXING_RATE
    from dinsift.wer import WordAligner

    recognizer = dinsift.load()
    speech = read_audio(BUNDLED_MODEL.with_name("demo.flac"), MIXING_RATE)
    rng = generator(0, "demo")
    roar = Noise("roar", synthetic_noise.coloured(synthetic_noise.white(len(speech), rng), 0, -20, rng))
    mixtures = {"clean": speech} | {f"{snr} dB": Mixture(roar, 0, snr).render(speech) for snr in _SNRS_DB}
    rows = [("SNR", "errors", "heard")]
    for level, sound in mixtures.items():
        heard = recognizer.transcribe(sound, MIXING_RATE).text
        rows.append(
            (level, str(WordAligner().tally(SPOKEN.split(), heard.split()).word_errors), heard or "(nothing)")
        )
    if out_dir:
        make_folder(out_dir)
        contents = [encode_audio(sound, MIXING_RATE, "wav") for sound in mixtures.values()]
        outputs = [
            holding(out_dir / f"demo_{level.replace(' ', '')}.wav", "mixture", content)
            for level, content in zip(mixtures, contents, strict=True)
        ]
        claim_all(outputs, force=force)
        for output, content in zip(outputs, contents, strict=True):
            output.write(content)
    print(f"A synthetic voice says: {SPOKEN}\nAt 0 dB the noise is as loud as the voice.\n")
    print_table(rows, ">><")
    print("\nNow try your own voice:  dinsift transcribe digits.wav")
