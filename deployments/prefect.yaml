# Deployments on a work pool, for workers that share one home. docs/operations.md has the whole set-up.
# Register them with: prefect --no-prompt deploy --all --prefect-file prefect.yaml
name: synthgate

# synthgate is installed on each worker, so there is no code to fetch.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $SYNTHGATE_SPECS }}"

deployments:
  # One of these for each spec. Here the spec's name is survey.
  - name: survey
    entrypoint: synthgate.flows.release.release
    work_pool: {name: synthgate}
    parameters:
      spec: "{{ $SYNTHGATE_SPECS }}/survey.yaml"
      home: "{{ $SYNTHGATE_HOME }}"
    schedules:
      - {cron: 0 6 * * MON, timezone: UTC}
    triggers:
      # `synthgate watch` sends this event.
      - expect: [synthgate.data.arrived]
        match: {prefect.resource.id: synthgate.source.survey}

  # Approval in the UI.
  - name: approve
    entrypoint: synthgate.flows.sign_off.sign_off
    work_pool: {name: synthgate}
    parameters:
      home: "{{ $SYNTHGATE_HOME }}"
