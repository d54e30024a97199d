# qfs compare examples/profiles.yaml
# One model on simulations of five machines, from their typical figures. It needs no account and no
# vendor's SDK.
data: {dataset: wine}
model:
  type: qsvc
  n_qubits: 4
backends:
  - {noise: "profile:ibm_heron", shots: 1000}
  - {noise: "profile:iqm_garnet", shots: 1000}
  - {noise: "profile:rigetti_cepheus", shots: 1000}
  - {noise: "profile:ionq_forte", shots: 1000}
  - {noise: "profile:aqt_ibex", shots: 1000}
seed: 0
