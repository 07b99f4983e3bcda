package datagen

import (
	"errors"
	"fmt"

	"deg/tools/datagen/teacher"
)

// The reasons for dropping an attempt or a field, besides those of a call that gives no answer.
const (
	leaked         teacher.Reason = "leak"
	duplicate      teacher.Reason = "duplicate"
	noTextLeft     teacher.Reason = "no_text_left"
	badDraft       teacher.Reason = "bad_draft"
	votersDisagree teacher.Reason = "voters_disagree"
	fillsDisagree  teacher.Reason = "fills_disagree"
	notVerbatim    teacher.Reason = "not_verbatim"
	ambiguous      teacher.Reason = "ambiguous_value"
	invalidValue   teacher.Reason = "invalid_value"
	requiredAbsent teacher.Reason = "required_but_absent"
	nullRefuted    teacher.Reason = "null_refuted"
	noAgreedField  teacher.Reason = "no_agreed_field"
	notFaithful    teacher.Reason = "not_faithful"
	notResponsive  teacher.Reason = "not_responsive"
)

func because(reason teacher.Reason, format string, args ...any) error {
	return fmt.Errorf("%w: %s", reason, fmt.Sprintf(format, args...))
}

// isVerdict reports whether an error is final for what was asked, as against a fault of a server or of the run.
func isVerdict(err error) bool {
	reason, ok := errors.AsType[teacher.Reason](err)
	return ok && !reason.Curable()
}
