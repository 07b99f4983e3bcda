package scheduler

import (
	"slices"

	"deg/kernels"
)

// pages hands out slots or traces. A page is filled from the front, and takes places back only from the end.
type pages []page

type page struct {
	first, used, held int32
	owner             *Tree
}

func newPages(places int) pages {
	all := make(pages, places/kernels.Cell)
	for i := range all {
		all[i].first = int32(i * kernels.Cell)
	}
	return all
}

// fresh gives the lowest free page, so that a device touches no more memory than it needs.
func (all pages) fresh() *page {
	if i := slices.IndexFunc(all, func(p page) bool { return p.held == 0 }); i >= 0 {
		return &all[i]
	}
	return nil
}

func (all pages) of(place int32) *page { return &all[place/kernels.Cell] }

// follows reports whether the place after this one is the next that its page will give.
func (all pages) follows(place int32) bool {
	p := all.of(place)
	return p.used < kernels.Cell && place+1 == p.first+p.used
}

func (all pages) give(place *int32) {
	if *place == kernels.None {
		return
	}
	p := all.of(*place)
	if p.held--; p.held == 0 {
		p.used, p.owner = 0, nil
	} else if *place+1 == p.first+p.used {
		p.used-- // so a chain goes on where its wrong guesses lay
	}
	*place = kernels.None
}

func (p *page) openTo(owner *Tree) bool {
	return p != nil && p.held > 0 && p.owner == owner && p.used < kernels.Cell
}

func (p *page) take() int32 {
	p.used, p.held = p.used+1, p.held+1
	return p.first + p.used - 1
}
