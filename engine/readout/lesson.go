package readout

import (
	"math"

	"deg/engine/heads"
	"deg/kernels"
	"deg/kernels/dense"
)

// LessonRows is how many branch tokens a lesson has at most, unless one question alone takes more.
const LessonRows = 384

// Lesson is some questions about one context, with their right answers.
type Lesson struct {
	// Context follows the prefix.
	Context []int32
	// Rows bounds the tokens of its branches and its asks, and Listed the tokens that those list.
	Rows, Listed int

	job       *Job
	skill     *Skill
	window    *window
	exercises []exercise
}

// Ask is a read at the end of a branch.
type Ask struct {
	Branch []int32
	Kind   kernels.ReadKind
	Listed []int32
}

// Marks sums up how questions were answered.
type Marks struct {
	Questions int
	// Loss is the log-loss, and Right the probability that the right answer was given.
	Loss, Right float64
}

// Add counts more marks in.
func (m *Marks) Add(more Marks) {
	m.Questions, m.Loss, m.Right = m.Questions+more.Questions, m.Loss+more.Loss, m.Right+more.Right
}

type exercise interface {
	// size gives the question's tokens, which others may share, and bounds on the rest and on the tokens listed.
	size() (question []int32, rest, listed int)
	asks(s *Sitting) []Ask
	// grade takes what the asks gave, and sets the slopes of a loss with this weight.
	grade(s *Sitting, branches heads.Branches, listed []*heads.Value, weight float64) Marks
}

func (j *Job) lessons(w *window, skill *Skill, exercises []exercise) (lessons []*Lesson) {
	var questions [][]int32
	for _, e := range exercises {
		question, rest, listed := e.size()
		fresh := len(question)
		for _, earlier := range questions {
			same := 0
			for same < min(len(question), len(earlier)) && question[same] == earlier[same] {
				same++
			}
			fresh = min(fresh, max(1, len(question)-same))
		}
		if len(lessons) == 0 || lessons[len(lessons)-1].Rows+fresh+rest > LessonRows {
			lessons, questions, fresh = append(lessons, &Lesson{Context: w.tokens, job: j, skill: skill, window: w}), nil, len(question)
		}
		l := lessons[len(lessons)-1]
		l.Rows, l.Listed = l.Rows+fresh+rest, l.Listed+listed
		l.exercises, questions = append(l.exercises, e), append(questions, question)
	}
	return lessons
}

// Options lists the texts that the stock trunk must read, each alone after the prefix.
func (l *Lesson) Options() (texts [][]int32) {
	for _, e := range l.exercises {
		if d, ok := e.(*decisionExercise); ok {
			for _, o := range d.choices.Outcomes {
				texts = append(texts, o.Text())
			}
		}
	}
	return texts
}

// Sitting is one go at a lesson.
type Sitting struct {
	// Asks is what to read, with the adapter, from the lesson's context.
	Asks []Ask

	*sight
	lesson *Lesson
	pooled func(option []int32) []float32
	ends   []int // of each exercise's asks
}

// Sit takes the features of the context's tokens, and what gives heads.Pool of each of Options. It leaves its
// computations on the tape. Different lessons may be sat at once.
func (l *Lesson) Sit(tape *heads.Tape, context [][]float32, pooled func(option []int32) []float32) *Sitting {
	own := *l.job // a record's lessons would otherwise share its caches
	own.viewStems = map[[2]int]map[string]int{}
	s := &Sitting{sight: &sight{Job: &own, tape: tape, window: l.window, features: context, topics: map[[2]int]heads.Topics{}}, lesson: l, pooled: pooled}
	if l.skill != nil {
		s.heads = l.skill.Heads
	}
	for _, e := range l.exercises {
		s.Asks = append(s.Asks, e.asks(s)...)
		s.ends = append(s.ends, len(s.Asks))
	}
	return s
}

// Grade takes a row of features and the scores of each ask, and gives the loss's slopes with respect to them. A
// record with many questions weighs more than one with few, but not in proportion.
func (s *Sitting) Grade(features dense.Matrix, scores [][]float32) (featureSlopes dense.Matrix, scoreSlopes [][]float32, marks Marks) {
	read, listed := s.tape.Variable(features), make([]*heads.Value, len(scores))
	for i := range scores {
		listed[i] = s.tape.Variable(row(scores[i]))
		scoreSlopes = append(scoreSlopes, listed[i].Slope.Values)
	}
	var all heads.Branches
	if s.heads != nil {
		all = s.heads.Branches(s.tape, read)
	}
	from := 0
	for i, e := range s.lesson.exercises {
		var own heads.Branches
		if s.heads != nil {
			own = all.Part(from, s.ends[i])
		}
		marks.Add(e.grade(s, own, listed[from:s.ends[i]], 1/math.Sqrt(float64(len(s.ends)))))
		from = s.ends[i]
	}
	s.tape.Backward()
	return read.Slope, scoreSlopes, marks
}
