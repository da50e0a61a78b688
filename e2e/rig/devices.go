package rig

import (
	"crypto/rand"
	"net/http"

	"github.com/tidwall/gjson"
)

func (c Caller) SaveGateway(label, mode, url string) Reply {
	return c.Post("/v1/gateway-profiles", Object{"label": label, "mode": mode, "url": url})
}

func (c Caller) MoveDevice(d Caller, profileID string) Reply {
	return c.Put("/v1/devices/"+d.ID+"/gateway", Object{"profileId": profileID})
}

// UnitOf is the board that a factory's reply was flashed to.
func (w *World) UnitOf(made gjson.Result) Caller {
	id := made.Get("device.id").String()
	return Caller{T: w.T, URL: w.URL, ID: id}.With("x-device-id", id).With("x-device-secret", made.Get("secret").String())
}

// MakeUnit also returns the code on its label.
func (w *World) MakeUnit() (Caller, string) {
	made := w.Factory.Post("/v1/factory/devices", Object{"label": "Boxed"}).Is(201)
	return w.UnitOf(made.Get("@this")), made.Text("claimCode")
}

func (c Caller) ClaimUnit(code string) Reply {
	return c.Post("/v1/devices/claim", Object{"claimCode": code})
}

func (c Caller) Beat() Reply { return c.Post("/v1/device/heartbeat", nil).Is(200) }

// Rotor is the firmware's side of a rotation. Its fields are in flash, and so survive a power cut.
type Rotor struct {
	Unit      Caller
	Candidate string
	Rotation  Object
}

func (r *Rotor) Next() Caller { return r.Unit.With("x-device-secret", r.Candidate) }

func (r *Rotor) Learn() {
	if pending := r.Unit.Beat().Get("device.credentialRotation"); pending.Get("state").String() == "pending" {
		r.Candidate = rand.Text() + rand.Text()
		r.Rotation = Object{"rotationId": pending.Get("id").String(), "credentialVersion": pending.Get("pendingCredentialVersion").Int()}
	}
}

func (r *Rotor) Stage() Reply {
	return r.Unit.Post(
		"/v1/device/credentials/stage",
		Object{"secret": r.Candidate, "rotationId": r.Rotation["rotationId"], "credentialVersion": r.Rotation["credentialVersion"]},
	)
}

func (r *Rotor) Ack() Reply { return r.Next().Post("/v1/device/credentials/ack", r.Rotation) }

// resume finishes what is in flash. Like firmware, it discards a candidate on 409 or 410.
func (r *Rotor) resume() {
	if r.Candidate == "" {
		return
	}
	acked := r.Ack()
	if acked.Status == http.StatusUnauthorized { // the stage never arrived
		acked = r.Stage()
		if acked.Status == http.StatusOK {
			acked = r.Ack()
		}
	}
	if acked.Is(200, 409, 410).Status == http.StatusOK {
		r.Unit = r.Next()
	}
	r.Candidate = ""
}

// RenewSecret is a boot of the unit. It returns the unit with the secret that it then has.
func (r *Rotor) RenewSecret() Caller {
	r.resume()
	r.Learn()
	r.resume()
	return r.Unit
}
