package schedules

// These are the descriptions of the routes in the OpenAPI document.

const runsDetails = `It answers while the machine is off. trigger is schedule, manual or catch_up. status is that of the run's command, or
missed or skipped. result.code says why: connector_offline (the machine was away), request_deadline (it did not take the
run in time), gateway_stopped (the gateway came back over 5 minutes late) or run_in_progress.`

const runNowDetails = `It needs confirmed, and works on a disabled schedule too.`
