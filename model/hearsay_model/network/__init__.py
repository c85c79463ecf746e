"""The paper's unified network, built so that its log-odds split exactly among its inputs.

Inputs are centered on the training average. A token's *content* passes only through linear maps
with no bias. Everything else (attention weights, gates, positions, which feature a token is)
only *steers* how content is mixed. With the steering held still, the output is a constant plus
a weighted sum of the inputs, and one backward pass gives every weight.
"""
