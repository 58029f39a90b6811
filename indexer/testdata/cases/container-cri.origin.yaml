path: /var/log/pods/shop_pay-7d9f_0b1c2d3e-0000-4000-8000-000000000001/app/0.log
