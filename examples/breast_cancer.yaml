# qfs run examples/breast_cancer.yaml
# scikit-learn's copy of the Wisconsin diagnostic data: 569 rows, 30 features.
data: {dataset: breast_cancer}
model: {type: qsvc}
backend: native
seed: 0
