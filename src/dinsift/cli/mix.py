from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from dinsift.cli.console import tell
from dinsift.cli.options import ForceOption, RawOption, SeedOption, as_audio
from dinsift.errors import AudioError
from dinsift.outputs import write_output


def mix(
    speech: Annotated[Path, Argument(help="A recording.")],
    noise: Annotated[Path, Option(metavar="PATH", help="A noise file, or a folder to draw one from.")],
    snr: Annotated[float, Option(metavar="DB", help="Speech power over noise power. Pauses do not count.")],
    out: Annotated[Path, Option("--out", "-o", metavar="FILE", help="The 16 kHz file to write.")],
    seed: SeedOption = 0,
    raw: RawOption = None,
    force: ForceOption = False,
) -> None:
    """Add noise to a recording at a stated signal-to-noise ratio."""
    from dinsift.audio.files import encode_audio, read_audio
    from dinsift.audio.mixing import Mixture, read_noises, sound_files
    from dinsift.audio.vad import speech_power
    from dinsift.seeds import generator
    from dinsift.units import MIXING_RATE

    files = sound_files(noise)
    samples = read_audio(as_audio(speech, raw), MIXING_RATE)
    if speech_power(samples) == 0:
        raise AudioError(f"{speech}: this recording is silent, so it has no SNR")
    rng = generator(seed, "mix")
    (chosen,) = read_noises(files[rng.integers(len(files))])
    mixture = Mixture.draw(chosen, snr, len(samples), rng).render(samples)
    write_output(
        out, "mixture", encode_audio(mixture, MIXING_RATE, out.suffix[1:]), [speech, *files], force=force
    )
    tell(f"Wrote {out}: {chosen.name} at {snr:g} dB")
