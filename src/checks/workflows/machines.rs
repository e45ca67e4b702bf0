//! Where a job runs: its runner and its containers.

use super::hazard::{Hazard, Hazards, Site};
use super::model::{WorkflowJob, pairs, scalars};
use super::reach::Reach;
use super::scope::Scope;
use super::uses::{Uses, has_digest};
use crate::repo::document::Node;

pub fn inspect(job: WorkflowJob, scope: &Scope, hazards: &mut Hazards) {
    let images = containers(job).map(|container| container.get("image").unwrap_or(container));
    // An action's image is a Dockerfile of its own, unless it starts with `docker://`.
    let is_pulled = |image: &&Node| matches!(image.text().map(Uses::parse), Some(Uses::Image(_)));
    for image in images.chain(job.node.get("image").filter(is_pulled)) {
        let names = scope.expand_node(Some(image)).literals;
        if names
            .iter()
            .any(|name| !name.is_empty() && !has_digest(name))
        {
            let site = Site::whole(job.workflow, image);
            hazards.add(
                Hazard::UnpinnedImage,
                &site,
                true,
                "this image is not pinned to a digest",
            );
        }
    }
    for password in passwords(job) {
        let message = "this password is written in the workflow";
        hazards.add_setting(
            Hazard::ContainerPassword,
            job,
            password,
            "password:",
            message,
        );
    }
    if scope.exposure.of_pull_requests() == Reach::Open {
        for (label, text) in job.node.get("runs-on").into_iter().flat_map(scalars) {
            if scope.expand(text).literals.contains("self-hosted") {
                let message = "a pull request from a fork can run its code on this runner";
                hazards.add(
                    Hazard::SelfHostedRunner,
                    &Site::whole(job.workflow, label),
                    true,
                    message,
                );
            }
        }
    }
}

/// The passwords for a registry that the job spells out.
pub fn passwords(job: WorkflowJob<'_>) -> impl Iterator<Item = &Node> {
    let passwords =
        containers(job).filter_map(|container| container.get("credentials")?.get("password"));
    passwords.filter(|password| {
        password
            .text()
            .is_some_and(|text| !text.is_empty() && !text.contains("${{"))
    })
}

fn containers(job: WorkflowJob<'_>) -> impl Iterator<Item = &Node> {
    let services = pairs(job.node.get("services")).map(|(_, service)| service);
    job.node.get("container").into_iter().chain(services)
}
