encoding: gbk
