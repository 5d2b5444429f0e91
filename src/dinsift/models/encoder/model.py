"""These parts of the encoder's models lie in model files."""

from dinsift.models.encoder.extension import Extension
from dinsift.models.encoder.head import Head
from dinsift.models.encoder.network import Encoder
from dinsift.models.encoder.prototypes import Prototypes

STORED = [Prototypes, Extension, Encoder, Head]
