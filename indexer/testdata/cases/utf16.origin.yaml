encoding: utf-16
