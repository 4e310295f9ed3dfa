//! An admission policy that gets in the way of a gang.

use super::*;

/// Refuses the Binding of every pod whose name ends in `-1`.
pub async fn deny_second_members(cluster: &Cluster) -> Result<()> {
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods/binding"], "operations": ["CREATE"]});
    let validation = json!({"expression": "!request.name.endsWith('-1')", "message": "not this one"});
    for (kind, spec) in [
        (
            "ValidatingAdmissionPolicy",
            json!({"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]}),
        ),
        ("ValidatingAdmissionPolicyBinding", json!({"policyName": "deny", "validationActions": ["Deny"]})),
    ] {
        let object = json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": "deny"}, "spec": spec});
        cluster.api.apply(&object).await?;
    }
    let (path, binding) = (
        format!("{PODS}/probe-1/binding?dryRun=All"),
        json!({"metadata": {"name": "probe-1"}, "target": {"name": "n1"}}),
    );
    eventually("the policy to apply", async || {
        ensure!(
            cluster
                .api
                .create(&path, &binding)
                .await
                .is_err_and(|error| error.to_string().contains("not this one"))
        );
        Ok(())
    })
    .await
}
