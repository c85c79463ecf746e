"""The legs that a model can have, one to a file."""

from hearsay_model.legs import handcrafted, latent, user

LEGS = {leg.name: leg for leg in (latent.LEG, handcrafted.LEG, user.LEG)}
