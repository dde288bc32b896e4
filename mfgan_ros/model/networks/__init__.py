"""The generators and the discriminator in torch, their files and their export."""
