package timestamp

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var named = map[string]Format{
	"iso8601": ISO8601, "rfc3339": ISO8601, "rfc3339nano": ISO8601,
	"epoch": Epoch, "unix": {{unit: epoch}}, "unix_ms": {{unit: epoch, most: 3}},
	"unix_us": {{unit: epoch, most: 6}}, "unix_ns": {{unit: epoch, most: 9}},
	"epoch_second": {{unit: epoch}}, "epoch_millis": {{unit: epoch, most: 3}},
}

// Compile takes a format's name, or a strftime, Go or Java layout, which it tells apart by their looks.
func Compile(layout string) (Format, error) {
	format, err := named[strings.ToLower(layout)], error(nil)
	switch {
	case format != nil:
	case strings.Contains(layout, "%"):
		format, err = strftime(layout)
	case strings.Contains(layout, "2006") || strings.Contains(layout, ":04"):
		format = goLayout(layout)
	default:
		format, err = Java(layout)
	}
	if err == nil && !slices.ContainsFunc(format, func(t token) bool { return t.unit != literal }) {
		err = fmt.Errorf("the time format %q has no date or time in it; write one such as yyyy-MM-dd HH:mm:ss", layout)
	}
	return format, err
}

var (
	spacedDay = token{unit: day, least: 1, most: 2, spaced: true}
	javaPart  = regexp.MustCompile(`'(?:[^']|'')*'|y+|Y+|u+|M+|L+|d+|D+|H+|k+|h+|K+|m+|s+|S+|n+|E+|a+|z+|Z+|X+|x+|V+|O+|(?s:.)`)
)

// Java compiles a pattern of SimpleDateFormat or DateTimeFormatter.
func Java(layout string) (Format, error) {
	var format Format
	for _, part := range javaPart.FindAllString(layout, -1) {
		t, err := javaToken(part, len(format) > 0 && format[len(format)-1].text == ":")
		if err != nil {
			return nil, fmt.Errorf("the time format %q: %w", layout, err)
		}
		format = append(format, t)
	}
	// Without AM or PM, hh is a slip for HH or else ambiguous; either way 12 is most likely noon.
	if !slices.ContainsFunc(format, func(t token) bool { return t.unit == meridiem }) {
		for i := range format {
			if format[i].unit == hour12 {
				format[i].unit = hour
			}
		}
	}
	return format, nil
}

func mustJava(layout string) Format {
	format, err := Java(layout)
	if err != nil {
		panic(err)
	}
	return format
}

var javaNumbers = map[byte]unit{'M': month, 'L': month, 'd': day, 'H': hour, 'k': hour, 'h': hour12, 'K': hour12, 'm': minute, 's': second}

func javaToken(part string, afterColon bool) (token, error) {
	letter, count := part[0], len(part)
	switch {
	case part == "'":
		return token{}, errors.New("a quote is not closed")
	case part == "''":
		return token{unit: literal, text: "'"}, nil
	case letter == '\'':
		return token{unit: literal, text: strings.ReplaceAll(part[1:count-1], "''", "'")}, nil
	case afterColon && (part == "S" || part == "SSS"): // A colon is no decimal point, so 29:8 is 8 ms.
		return token{unit: fraction, least: 1, most: 3, countFrom: 1}, nil
	case part == "S": // DateTimeFormatter writes tenths, and SimpleDateFormat milliseconds with no padding.
		return token{unit: fraction, least: 1, most: 3, countFrom: 2}, nil
	case part == "d":
		return spacedDay, nil
	case part == "yy" || part == "YY" || part == "uu":
		return number(shortYear, 2, 2), nil
	case (letter == 'M' || letter == 'L') && count > 2:
		return token{unit: monthName}, nil
	}
	if u, ok := javaNumbers[letter]; ok {
		return number(u, min(count, 2), 2), nil
	}
	switch letter {
	case 'y', 'Y', 'u':
		return number(year, 4, 4), nil
	case 'D':
		return number(yearDay, min(count, 3), 3), nil
	case 'S', 'n':
		return number(fraction, count, count), nil
	case 'E':
		return token{unit: weekday}, nil
	case 'a':
		return token{unit: meridiem}, nil
	case 'z', 'Z', 'X', 'x', 'V', 'O':
		return token{unit: zoneName}, nil
	}
	if isLetter(letter) && letter != 'T' {
		return token{}, fmt.Errorf("the letter %s is not supported; put text in single quotes, or use iso8601, epoch, unix or unix_ms", part)
	}
	return token{unit: literal, text: part}, nil
}

var (
	strftimePart = regexp.MustCompile(`%[-_0:]?\.?\d?.?|[^%]+`)
	strftimeJava = map[string]string{
		"Y": "yyyy", "y": "yy", "m": "MM", "-m": "M", "d": "dd", "-d": "d", "e": "d", "_d": "d", "j": "DDD",
		"H": "HH", "-H": "H", "M": "mm", "S": "ss", "b": "MMM", "h": "MMM", "B": "MMMM", "a": "EEE", "A": "EEEE",
		"p": "a", "P": "a", "z": "Z", ":z": "Z", "Z": "z", "F": "yyyy-MM-dd", "T": "HH:mm:ss", "R": "HH:mm",
		"D": "MM/dd/yy", "c": "EEE MMM d HH:mm:ss yyyy", "X": "HH:mm:ss", "%": "%",
	}
	anyDigits      = number(fraction, 1, 9)
	strftimeTokens = map[string]token{
		"I": number(hour12, 2, 2), "-I": number(hour12, 1, 2), "l": {unit: hour12, least: 1, most: 2, spaced: true},
		"k": {unit: hour, least: 1, most: 2, spaced: true}, "s": {unit: epoch}, ".f": {unit: anyFraction},
		"f": anyDigits, "L": anyDigits, "N": anyDigits, "3N": anyDigits, "6N": anyDigits, "9N": anyDigits,
		"-L": {unit: fraction, least: 1, most: 3, countFrom: 1},
	}
)

func strftime(layout string) (Format, error) {
	var format Format
	for _, part := range strftimePart.FindAllString(layout, -1) {
		if part[0] != '%' {
			format = append(format, Text(part)...)
		} else if t, ok := strftimeTokens[part[1:]]; ok {
			format = append(format, t)
		} else if java, ok := strftimeJava[part[1:]]; ok {
			format = append(format, mustJava(java)...)
		} else {
			return nil, fmt.Errorf("the time format %q: %s is not supported; spell it out with %%Y %%m %%d %%H %%M %%S %%f %%z", layout, part)
		}
	}
	return format, nil
}

var (
	goPart   = regexp.MustCompile(`January|Jan|Monday|Mon|MST|2006|002|_2|0[1-6]|15|[1-5]|PM|pm|[Z-]07(?::?00)?|[.,](?:0+|9+)\b|[.,](?:0{3,}|9{3,})|(?s:.)`)
	goTokens = map[string]token{
		"January": {unit: monthName}, "Jan": {unit: monthName}, "Monday": {unit: weekday}, "Mon": {unit: weekday},
		"MST": {unit: zoneName}, "2006": number(year, 4, 4), "06": number(shortYear, 2, 2), "002": number(yearDay, 3, 3),
		"01": number(month, 2, 2), "1": number(month, 1, 2), "02": number(day, 2, 2), "2": spacedDay, "_2": spacedDay,
		"15": number(hour, 1, 2), "03": number(hour12, 2, 2), "3": number(hour12, 1, 2), "PM": {unit: meridiem}, "pm": {unit: meridiem},
		"04": number(minute, 2, 2), "4": number(minute, 1, 2), "05": number(second, 2, 2), "5": number(second, 1, 2),
	}
)

func goLayout(layout string) Format {
	var format Format
	for _, part := range goPart.FindAllString(layout, -1) {
		t, known := goTokens[part]
		switch {
		case known && t.unit == second: // Go takes a fraction whether or not the layout has one
			format = append(format, t, token{unit: anyFraction})
		case known:
			format = append(format, t)
		case strings.Contains(part, "07"):
			format = append(format, token{unit: zoneName})
		case len(part) == 1 || (part[0] != '.' && part[0] != ','):
			format = append(format, Text(part)...)
		}
	}
	return format
}
