package simulation

// This file has the actions that write calls: for the first time, or again.

// send delivers a new file whole.
func (w *world) send() {
	w.sendCalls(w.newCalls())
}

// exportAgain delivers old calls behind new ones, which only a dedupe agent can tell apart.
func (w *world) exportAgain() {
	old := pickIf(w, w.streams, func(s *stream) bool { return !s.paused() })
	if old == nil || !w.flow.dedupe {
		return
	}
	calls := w.newCalls()
	for _, at := range old.spans {
		calls = append(calls, at.call)
	}
	w.tell("export %s again:", old.names[0])
	w.sendCalls(calls)
}

func (w *world) sendCalls(calls []*call) {
	s := w.newStream()
	s.add(w.flow.format, calls)
	f := w.put(w.freshName()+w.maybeGzip(), s, len(s.text))
	w.tell("send %s with %s, %d bytes", f.name, describeCalls(calls), f.size)
}

func (w *world) logName() string {
	return "log" + w.flow.format.extension
}

// growLog gives the log's writer more to write. It returns nil if that is in the middle of a write.
func (w *world) growLog() *file {
	f := w.named(w.logName())
	if f != nil && f.unfinished() {
		return nil
	}
	if f == nil || !w.exists(f) {
		w.tell("start a new %s", w.logName())
		f = w.create(w.logName(), w.newStream(), nil)
	}
	calls := w.newCalls()
	f.stream.add(w.flow.format, calls)
	f.content = f.stream.text
	w.tell("append %s to %s, for %d bytes in all", describeCalls(calls), f.name, len(f.content))
	return f
}

func (w *world) appendCalls() {
	if f := w.growLog(); f != nil {
		w.fill(f, len(f.content), false)
	}
}

// pause appends, and stops on the way.
func (w *world) pause() {
	if f := w.growLog(); f != nil {
		w.stopShort(f)
	}
}

// stopShort writes more of a file but not all, and holds it open or closes it.
func (w *world) stopShort(f *file) {
	low, high := f.size+1, len(f.content)-1
	keepOpen := f.writer != nil || w.oneIn(2)
	if f.compressed() {
		w.fill(f, w.between(low, high), keepOpen)
		w.tell("  pause %s at %d of %d bytes; open %t", f.name, f.size, len(f.content), keepOpen)
		return
	}
	w.fill(f, w.cutPoint(f.stream, low, high), keepOpen)
	w.tell("  pause %s at %s; open %t", f.name, f.stream.describe(f.size), keepOpen)
}

// goOn has a writer that paused finish, or pause once more.
func (w *world) goOn() {
	f := pickIf(w, w.files, (*file).unfinished)
	switch {
	case f == nil:
	case len(f.content)-f.size > 1 && w.oneIn(4):
		w.tell("go on with %s", f.name)
		w.stopShort(f)
	default:
		w.finish(f)
	}
}

func (w *world) finish(f *file) {
	w.tell("finish %s", f.name)
	w.fill(f, len(f.content), false)
}

// copyWhole copies all that a stream has so far, whether weir has read it or not.
func (w *world) copyWhole() {
	s := pick(w, w.streams)
	f := w.put(w.freshName()+w.maybeGzip(), s, s.written)
	w.tell("copy what began as %s to %s: %s", s.names[0], f.name, s.describe(s.written))
}

// copyPart makes a copy that breaks off for good.
func (w *world) copyPart() {
	s := pick(w, w.streams)
	f := w.put(w.freshName(), s, w.cutPoint(s, 1, max(s.written-1, 1)))
	w.tell("copy a part of what began as %s to %s: %s", s.names[0], f.name, s.describe(f.size))
}

func (w *world) resend() {
	if f := w.startResend(); f != nil {
		w.fill(f, len(f.content), false)
	}
}

func (w *world) resendHalf() {
	if f := w.startResend(); f != nil {
		w.stopShort(f)
	}
}

// startResend begins to upload a file's stream again, over the file or beside it.
func (w *world) startResend() *file {
	old := pickIf(w, w.files, func(f *file) bool { return !f.unfinished() && !f.stream.paused() && !w.rotated(f) })
	if old == nil {
		return nil
	}
	name := old.name
	if w.oneIn(3) {
		name = w.freshName() + w.maybeGzip()
	}
	w.tell("resend %s as %s", old.name, name)
	return w.create(name, old.stream, old.stream.text)
}

func (w *world) maybeGzip() string {
	return pick(w, []string{"", "", "", ".gz"})
}
