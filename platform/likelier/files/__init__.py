"""Files in and out. Imports point one way: upload -> imports -> exports -> reading."""
