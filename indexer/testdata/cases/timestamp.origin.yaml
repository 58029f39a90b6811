timezone: Asia/Shanghai
