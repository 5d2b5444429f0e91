"""The bundled head of the pretrained encoder is trained here."""
