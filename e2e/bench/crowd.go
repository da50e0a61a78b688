package main

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const crowd = 5000

type crowdMember struct {
	owner     *bench
	laptop    *standIn
	completed chan string
	commandID string
}

// measureCrowd gives each laptop an account of its own.
func (b *bench) measureCrowd() {
	gateway := b.startGateway("serve", "crowd")
	members := make([]crowdMember, crowd)
	dial := func(m *crowdMember, e enrolment) {
		m.laptop = b.dial(e, func(id string) {
			select {
			case m.completed <- id:
			default: // it was posted twice
			}
		})
	}
	inParallel(crowd, func(i int) {
		m := &members[i]
		m.owner = b.signUp(fmt.Sprint("owner-", i))
		m.completed = make(chan string, 1)
		dial(m, m.owner.enrol(5))
	})
	time.Sleep(idleFor)
	fmt.Printf("\n%-44s %5.0f MiB %9s %5d MiB\n", fmt.Sprintf("memory with %d laptops connected", crowd), residentMiB(gateway), "", 500)

	var storm sync.WaitGroup
	var cutOff atomic.Int64
	began := time.Now()
	for i := range members {
		m := &members[i]
		e := m.laptop.enrolment
		storm.Go(func() {
			persist(&cutOff, func() { m.commandID = m.owner.prompt(e.EnvironmentID, e.ThreadID) })
		})
		storm.Go(func() {
			must(0, m.laptop.conn.CloseNow())
			persist(&cutOff, func() { dial(m, e) })
		})
	}
	storm.Wait()
	inParallel(crowd, func(i int) {
		m := members[i]
		// The old socket may have stored the outcome, and lost its ack.
		for m.owner.call(http.MethodGet, "/v1/commands/"+m.commandID, "").Get("command.status").String() != "completed" {
			await(m.completed, "command "+m.commandID)
		}
	})
	fmt.Printf("%-44s %7.1f s %9s %7d s\n", "all reconnect, and a prompt to each completes", time.Since(began).Seconds(), "", 30)
	fmt.Printf("%-44s %5d\n", "connections closed unanswered, and made again", cutOff.Load())
	if status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", gateway.Process.Pid)); err == nil {
		peakKiB := must(strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1])))
		fmt.Printf("%-44s %5d MiB %9s %5d MiB\n", "memory at its peak", peakKiB/1024, "", 300)
	}
	for _, m := range members {
		_ = m.laptop.conn.CloseNow() // the measuring is over
	}
}

// persist tries again after a pause, as real clients do, when the gateway closes a connection that it has no room for.
func persist(cutOff *atomic.Int64, request func()) {
	const tries = 20
	for range tries - 1 {
		if !wasCutOff(request) {
			return
		}
		cutOff.Add(1)
		time.Sleep(time.Second + rand.N(2*time.Second))
	}
	request()
}

func wasCutOff(request func()) (cut bool) {
	defer func() {
		failure := recover()
		err, _ := failure.(error)
		_, cut = errors.AsType[*url.Error](err)
		if failure != nil && !cut {
			panic(failure)
		}
	}()
	request()
	return false
}
