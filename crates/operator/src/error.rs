//! The errors that stop the operator.

use muster_cluster::ApiError;

#[derive(thiserror::Error, Debug)]
pub enum Error {
    #[error(
        "cannot reach the API server at {server}: {error}; check that it is up, and the server in the kubeconfig"
    )]
    Unreachable { server: String, error: ApiError },
    #[error("the API server at {server} refused the credentials: {error}; check the user in the kubeconfig")]
    Credentials { server: String, error: ApiError },
    #[error(
        "the CRD {0}.muster.dev is not installed; run `muster crds | kubectl apply -f -`, or install the Helm chart"
    )]
    MissingCrd(&'static str),
    #[error("cannot serve metrics on {address}: {error}; choose another address with --metrics-addr")]
    Listen { address: String, error: std::io::Error },
    #[error("cannot set up metrics: {0}")]
    Metrics(#[from] prometheus::Error),
    #[error("the engine stopped unexpectedly")]
    EngineStopped,
}
